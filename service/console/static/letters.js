// A batch is fetched into a frame that is not shown, and printed from there.
const frame = document.getElementById("letters");

document.getElementById("print")?.addEventListener("click", () => {
  frame.onload = () => {
    // A refusal, as when a letter has been erased, cannot be framed. A tab of its own shows it.
    if (frame.contentDocument) frame.contentWindow.print();
    else document.querySelector("[formtarget=_blank]").click();
  };
});
