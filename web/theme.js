// A plain script in the head, so that the theme is set before anything is painted.
(function () {
  const system = window.matchMedia("(prefers-color-scheme: dark)");
  /** @type {string | null} */
  let chosen = null;

  function apply() {
    document.documentElement.dataset.theme = chosen || (system.matches ? "dark" : "light");
  }

  document.addEventListener("switch-theme", () => {
    chosen = document.documentElement.dataset.theme === "dark" ? "light" : "dark";
    apply();
    try {
      localStorage.setItem("theme", chosen);
    } catch (_) {
      // Where storage is blocked, the choice lasts as long as the page.
    }
  });
  try {
    chosen = localStorage.getItem("theme");
  } catch (_) {
    chosen = null;
  }
  system.addListener(apply);
  apply();
})();
