const form = document.getElementById("composer");
const turns = document.getElementById("turns");
const message = form?.classList.contains("one-line") && form.elements["input.message"];

// Follow the answer as it grows, unless the reader has scrolled up.
let following = true;
const follow = () => following && turns.scrollTo(0, turns.scrollHeight);
turns.addEventListener("scroll", () => (following = turns.scrollHeight - turns.scrollTop - turns.clientHeight < 60));
document.addEventListener("live:changed", follow);
follow();

if (message) {
  message.placeholder = message.labels[0].textContent;
  message.focus({ preventScroll: true });
  message.addEventListener("keydown", (event) => {
    // Enter also ends the composing of a Chinese or Japanese word, which Safari reports only as key code 229.
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === 229) return;
    event.preventDefault();
    form.requestSubmit();
  });
  turns.addEventListener("click", ({ target }) => {
    if (!("example" in target.dataset)) return;
    message.value = target.textContent;
    form.requestSubmit();
  });
}
