// Adds and removes a form's rows. The server goes by their order, so a new one's number need only be unused.
(() => {
  let unused = 1_000_000;

  function add(list) {
    const template = list.querySelector(":scope > template");
    template.insertAdjacentHTML("beforebegin", template.innerHTML.replaceAll(`.${template.dataset.mark}.`, `.${unused++}.`));
    template.previousElementSibling.querySelector("input:not([type=hidden])").focus();
  }

  document.addEventListener("click", ({ target }) => {
    const list = target.closest("[data-rows]");
    if (target.matches("[data-add]")) add(list);
    if (target.matches("[data-remove]")) {
      target.closest("[data-row]").remove();
      list.querySelector(":scope > [data-add]").focus();
    }
  });
  document.querySelector("[aria-invalid]")?.focus();
})();
