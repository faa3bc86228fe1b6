// Load Plotly before the first plot asks for it, as while a newcomer reads Home.
if (!window.Plotly && !navigator.connection?.saveData) {
  setTimeout(() => import(new URL("LIBRARY", location.href)).catch(() => {}), DELAY);
}
