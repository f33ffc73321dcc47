// The letter is printed by itself, with its own margins and none of the console around it.
const letter = document.getElementById("letter");

function fitLetter() {
  const height = letter.contentDocument?.documentElement?.offsetHeight;
  if (height) letter.style.height = `${height + 4}px`;
}

function printLetter(event) {
  event.preventDefault();
  letter.contentWindow.print();
}

addEventListener("load", fitLetter);
addEventListener("resize", fitLetter);
document.getElementById("print")?.addEventListener("click", printLetter);
addEventListener("keydown", (event) => {
  if ((event.ctrlKey || event.metaKey) && event.key === "p") printLetter(event);
});

// The preview follows the language at once. Typed text waits for the button, so that typing is not cut short.
document.getElementById("field-lang")?.addEventListener("change", (event) => event.detail?.isBack || event.target.form.requestSubmit());
