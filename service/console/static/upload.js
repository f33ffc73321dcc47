// Sends a file, and shows the answer without leaving the page, so that the file is at hand for a correction.
(() => {
  const byId = (id) => document.getElementById(id);
  let file = null;
  let isSending = false;

  function refuse(message) {
    Object.assign(byId("not-sent"), { hidden: false, textContent: message }).scrollIntoView({ block: "nearest" });
  }

  function show(page, address) {
    const main = byId("main");
    main.replaceChildren(...page.getElementById("main").childNodes);
    document.title = page.title;
    history.replaceState(null, "", address);
    const language = ".account a[lang]";
    document.querySelector(language).replaceWith(page.querySelector(language));
    htmx.process(main);
    if (byId("choose-again")) byId("choose-again").hidden = true;
    if (byId("held")) Object.assign(byId("held"), { hidden: false, textContent: file.name });
    scrollTo(0, 0);
    (main.querySelector("[aria-invalid]") ?? main).focus({ preventScroll: true });
  }

  function send() {
    if (isSending) return;
    const form = byId("reading"), notice = byId("not-sent"), sending = byId("sending");
    if (byId("correcting")) byId("correcting").open = true;
    if (!file) return form.elements.file.click();
    if (file.size > Number(notice.dataset.limit)) return refuse(notice.dataset.tooLarge);
    const options = [...new FormData(form)].filter(([name, value]) => value && !["file", "csrf_token"].includes(name));
    const body = new FormData(), request = new XMLHttpRequest(), bar = sending.querySelector("progress");
    body.append("file", file);
    request.open("POST", `${form.getAttribute("action")}?${new URLSearchParams(options)}`);
    request.responseType = "document";
    request.setRequestHeader("X-CSRF-Token", form.elements.csrf_token.value);
    request.setRequestHeader("HX-Request", "true");
    request.upload.onprogress = (sent) => (bar.value = sent.loaded / (sent.total || 1));
    request.upload.onload = () => bar.removeAttribute("value");
    request.onloadend = () => {
      isSending = false;
      sending.hidden = true;
      const elsewhere = request.getResponseHeader("HX-Redirect"), page = request.response;
      if (elsewhere) location.assign(elsewhere);
      else if (page?.getElementById("main")) show(page, request.responseURL);
      else refuse(page?.body?.textContent.trim() || notice.dataset.broken);
    };
    isSending = notice.hidden = true;
    sending.hidden = false;
    sending.scrollIntoView({ block: "nearest" });
    request.send(body);
  }

  function take(files) {
    if (isSending || !files.length) return;
    file = files[0];
    send();
  }

  document.addEventListener("change", ({ target }) => {
    if (target.type !== "file") return;
    take(target.files);
    target.value = ""; // So that the same file can be chosen again once it is mended.
  });
  document.addEventListener("submit", (event) => {
    if (event.target !== byId("reading")) return;
    event.preventDefault();
    send();
  });
  for (const kind of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(kind, (event) => {
      const zone = document.querySelector(".drop");
      if (!zone || !event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      zone.classList.toggle("over", kind === "dragover");
      if (kind === "drop") take(event.dataTransfer.files);
    });
  }
})();
