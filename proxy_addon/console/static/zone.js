// The browser knows the family's time zone better than a server that was never told it.
const zones = document.querySelector("select[name=timezone]");
const own = Intl.DateTimeFormat().resolvedOptions().timeZone;
if (!zones.value && [...zones.options].some((option) => option.value === own)) zones.value = own;
