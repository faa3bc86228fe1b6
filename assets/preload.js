// Load the browser's library for charts while a newcomer reads, so that the first result need
// not wait for it, nor share a core with it. Streamlit then finds it loaded.
if (!window.miaPreloads) {
  window.miaPreloads = true;
  const streamlit = document.querySelector("script[type=module][src]");
  if (streamlit && !navigator.connection?.saveData) {
    setTimeout(() => import(new URL("FILE", streamlit.src)).catch(() => {}), 3000);
  }
}
