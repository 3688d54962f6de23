// Loaded before the page is drawn, so that the theme never flashes.
(() => {
  const root = document.documentElement;
  const dark = matchMedia("(prefers-color-scheme: dark)");
  const followTheme = () => (root.dataset.bsTheme = dark.matches ? "dark" : "light");
  dark.addEventListener("change", followTheme);
  followTheme();

  const relative = new Intl.RelativeTimeFormat(root.lang, { numeric: "auto" });
  const exact = new Intl.DateTimeFormat(root.lang, { dateStyle: "medium", timeStyle: "long" });
  const UNITS = { year: 31536000, month: 2592000, day: 86400, hour: 3600, minute: 60 };

  function showTimes() {
    for (const time of document.querySelectorAll("time[data-relative]")) {
      const moment = new Date(time.dateTime);
      const seconds = (moment - Date.now()) / 1000;
      const unit = Object.keys(UNITS).find((name) => Math.abs(seconds) >= UNITS[name]);
      time.textContent = unit ? relative.format(Math.trunc(seconds / UNITS[unit]), unit) : relative.format(0, "second");
      time.title = exact.format(moment);
    }
  }
  document.addEventListener("DOMContentLoaded", showTimes);
  document.addEventListener("htmx:afterSettle", showTimes);
  setInterval(showTimes, 30000);

  document.addEventListener("submit", (event) => {
    const question = event.submitter?.dataset.confirm ?? event.target.dataset.confirm;
    if (question && !confirm(question)) {
      event.preventDefault();
      event.stopPropagation();
    }
  }, true);

  document.addEventListener("click", async (event) => {
    const button = event.target.closest("[data-copy]");
    if (!button) return;
    // Browsers offer the clipboard only over HTTPS and on loopback.
    if (!navigator.clipboard) return void prompt(button.title, button.dataset.copy);
    await navigator.clipboard.writeText(button.dataset.copy);
    button.classList.add("copied");
    setTimeout(() => button.classList.remove("copied"), 1500);
  });

  // A chosen file is put in its text area, where it can be corrected and survives a refusal.
  document.addEventListener("change", async ({ target }) => {
    if (!target.dataset.readInto || !target.files.length) return;
    const bytes = await target.files[0].arrayBuffer();
    try {
      target.form.elements[target.dataset.readInto].value = new TextDecoder("utf-8", { fatal: true }).decode(bytes);
      target.value = "";
    } catch {
      // Not UTF-8: it is uploaded as it is, and the server reads or refuses it.
    }
  });
})();
