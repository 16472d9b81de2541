// Light or dark: as the system has it, unless the user has chosen the other.

const CHOICE = "bayeskeep.theme";
const system = matchMedia("(prefers-color-scheme: dark)");
const systemTheme = () => (system.matches ? "dark" : "light");

export function followTheme(button) {
  const root = document.documentElement;
  function apply() {
    const dark = (root.dataset.theme = localStorage.getItem(CHOICE) ?? systemTheme()) === "dark";
    root.classList.toggle("dark-mode", dark); // Swagger UI's name for it
    button.textContent = dark ? "Light" : "Dark";
    button.ariaLabel = `${button.textContent} theme`;
  }
  system.addEventListener("change", apply);
  button.addEventListener("click", () => {
    const other = root.dataset.theme === "dark" ? "light" : "dark";
    if (other === systemTheme()) localStorage.removeItem(CHOICE);
    else localStorage.setItem(CHOICE, other);
    apply();
  });
  apply();
}
