// An invitation's secret follows the #, so it leaves the browser only in the body of this form.
document.querySelector("form").addEventListener("submit", ({ target }) => {
  target.elements.token.value = location.hash.slice(1);
});
