// The sharing dialog: its boxes follow the chosen holder and the presets.
const form = document.querySelector("#share form");
const boxes = [...form.querySelectorAll("[name=permissions]")];

function held() {
  return document.getElementById(`share-${form.holder.value}`)?.dataset.permissions.split(" ") ?? [];
}

function tick(permissions) {
  for (const box of boxes) {
    // Someone may keep or take away a permission that they could not have given.
    box.disabled = "lacking" in box.dataset && !held().includes(box.value);
    box.checked = !box.disabled && permissions.includes(box.value);
  }
}

form.holder.addEventListener("change", () => {
  tick(held().length ? held() : boxes.filter((box) => box.checked).map((box) => box.value));
});
for (const preset of form.querySelectorAll("[data-preset]")) {
  preset.addEventListener("click", () => tick(preset.dataset.preset.split(" ")));
}
document.getElementById("share").addEventListener("show.bs.modal", (event) => {
  form.holder.value = event.relatedTarget.dataset.holder ?? "";
  tick(held());
});
