// Shows the copy buttons where the browser offers a clipboard. Without one, a click selects the whole text.
for (const button of navigator.clipboard ? document.querySelectorAll(".copyable button") : []) {
  button.hidden = false;
  button.addEventListener("click", async () => {
    await navigator.clipboard.writeText(button.previousElementSibling.textContent);
    button.textContent = "Copied";
  });
  button.addEventListener("blur", () => (button.textContent = "Copy"));
}
