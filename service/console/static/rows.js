// Adds and removes a form's rows. The server goes by their order, so a new one's number need only be unused.
(() => {
  let unused = 1_000_000;

  function add(list, number = unused++) {
    const template = list.querySelector(":scope > template");
    template.insertAdjacentHTML("beforebegin", template.innerHTML.replaceAll(`.${template.dataset.mark}.`, `.${number}.`));
    return template.previousElementSibling;
  }

  // Gives the list, and those in it, the rows that a draft has names for.
  function match(list, names) {
    const template = list.querySelector(":scope > template");
    const prefix = `${template.content.querySelector("[name]").name.split(`.${template.dataset.mark}.`)[0]}.`;
    const numberIn = (name) => parseInt(name.slice(prefix.length));
    const wanted = new Set(names.filter((name) => name.startsWith(prefix)).map(numberIn).filter(Number.isInteger));
    for (const row of list.querySelectorAll(":scope > [data-row]")) {
      if (!wanted.delete(numberIn(row.querySelector("[name]").name))) row.remove();
    }
    for (const number of wanted) add(list, number);
    unused = Math.max(unused, ...[...wanted].map((number) => number + 1));
    for (const inner of list.querySelectorAll(":scope > [data-row] [data-rows]")) match(inner, names);
  }

  document.addEventListener("draft:restoring", ({ target: form, detail: names }) => {
    for (const list of form.querySelectorAll("[data-rows]:not([data-row] *)")) match(list, names);
  });

  document.addEventListener("click", ({ target }) => {
    const list = target.closest("[data-rows]");
    if (target.matches("[data-add]")) add(list).querySelector("input:not([type=hidden])").focus();
    if (target.matches("[data-remove]")) {
      target.closest("[data-row]").remove();
      list.querySelector(":scope > [data-add]").focus();
    }
    if (target.matches("[data-add], [data-remove]")) list.dispatchEvent(new Event("rows:changed", { bubbles: true }));
  });
})();
