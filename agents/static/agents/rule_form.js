// The rule's form says what its target covers while it is typed.
document.addEventListener("DOMContentLoaded", () => {
  const target = document.querySelector("[data-coverage]");
  const said = Object.assign(document.createElement("p"), { id: "coverage", role: "status" });
  target.closest(".form-row").append(said);
  let timer, latest;

  async function ask() {
    const fields = ["tool", "match", "decision"].map((name) => [name, target.form.elements[name].value]);
    const asked = (latest = `${target.dataset.coverage}?${new URLSearchParams(fields)}`);
    const response = await fetch(asked).catch(() => null);
    const text = response?.ok && !response.redirected ? await response.text() : "";
    if (asked === latest) said.textContent = text;
  }

  target.form.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(ask, 200);
  });
  ask();
});
