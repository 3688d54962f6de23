(() => {
  const form = document.getElementById("pick");
  const search = document.getElementById("pick-search");
  const boxes = [...form.querySelectorAll("[name=operations]")];
  const ticked = () => boxes.filter((box) => box.checked);
  const count = () => (document.getElementById("pick-count").textContent = ticked().length);

  search.addEventListener("input", () => {
    const wanted = search.value.toLowerCase();
    for (const row of form.querySelectorAll("tbody tr")) row.hidden = !row.textContent.toLowerCase().includes(wanted);
  });
  search.addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());
  form.addEventListener("change", count);
  form.addEventListener("click", ({ target }) => {
    const { tick } = target.dataset;
    if (!tick) return;
    for (const box of boxes) {
      if (!box.closest("tr").hidden) box.checked = tick === "all" || tick === box.dataset.effect;
    }
    count();
  });
  // As one field, because a request may have only a thousand.
  form.addEventListener("formdata", ({ formData }) => formData.set("operations", ticked().map((box) => box.value).join("\n")));
  count();
})();
