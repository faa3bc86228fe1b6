// Load Plotly while a newcomer reads, so that the first result need not wait for it.
if (!window.Plotly && !navigator.connection?.saveData) {
  setTimeout(() => import(new URL("LIBRARY", location.href)).catch(() => {}), 3000);
}
