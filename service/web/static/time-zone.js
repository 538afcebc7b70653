// Selects the browser's time zone in the form that asks for one.
const browserZone = Intl.DateTimeFormat().resolvedOptions().timeZone;
for (const select of document.querySelectorAll("[data-ask-time-zone] select")) {
  if ([...select.options].some((option) => option.value === browserZone)) {
    select.value = browserZone;
  }
}
