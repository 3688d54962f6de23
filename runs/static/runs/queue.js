// The queue by keyboard. A key presses the control with that `data-key` on the card that has the focus, and on no other.

const RESUME = "queue.resume";
const cards = () => [...document.querySelectorAll("#queue .approval[data-stamp]:not([inert])")];
const decidable = () => cards().filter((card) => card.querySelector(".decision"));

function choose(card) {
  card?.focus({ preventScroll: true });
  card?.scrollIntoView({ block: "nearest" });
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const card = event.target.closest(".approval");
  if (event.key === "Escape") return choose(card);
  if (event.target.matches("input, textarea, select")) return;
  const step = { j: 1, k: -1 }[event.key];
  if (step) return choose(cards()[Math.max(cards().indexOf(card) + step, 0)]);
  // A key that is held down must not approve the calls that follow, unread.
  const control = event.repeat ? null : card?.querySelector(`[data-key="${CSS.escape(event.key)}"]`);
  if (!control) return;
  event.preventDefault();
  sessionStorage.setItem(RESUME, card.id);
  if (control.matches("textarea")) control.focus();
  else control.click();
});

// Ids sort by age, so this is the same card if it can still be decided, and otherwise the one after it.
const last = sessionStorage.getItem(RESUME);
sessionStorage.removeItem(RESUME);
if (last) choose(decidable().find((card) => card.id >= last) ?? decidable()[0]);
