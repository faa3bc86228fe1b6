// Open each lesson at its top, and on Back or Forward where the reader left it. Lessons share one
// page, whose scroll position Streamlit keeps. This runs again only when the place below changes.
{
  const place = "PLACE";
  const main = () => document.querySelector('[data-testid="stMain"]');
  const box = (selector) => document.querySelector(selector)?.getBoundingClientRect();
  // Once an answer is revealed, show as much of its plot as leaves the answer in sight. Once the
  // next question is asked, show that.
  const followPrediction = () => {
    const [answer, plot] = [box(".st-key-revealed"), box(".st-key-experiment .plot")];
    const kept = answer ?? box(".st-key-predict");
    if (!kept) return;
    const hidden = answer && plot ? Math.max(0, plot.bottom - innerHeight) : 0;
    const top = Math.min(hidden, kept.top - box('[data-testid="stHeader"]').bottom - 8);
    const isCalm = matchMedia("(prefers-reduced-motion)").matches;
    if (top) main().scrollBy({ top, behavior: isCalm ? "instant" : "smooth" });
  };
  if (!window.miaLearn) {
    const state = (window.miaLearn = { left: {} });
    const note = () => {
      if (document.querySelector(".st-key-unseen-learn")) state.left[state.place] = main().scrollTop;
    };
    addEventListener("click", () => { note(); state.returning = false; }, true);
    addEventListener("click", ({ target }) => {
      const predict = target.closest?.(".stButton button")?.closest(".st-key-predict");
      if (!predict) return;
      const pressed = predict.querySelector(".stButton").textContent;
      new MutationObserver((_, watcher) => {
        if (predict.querySelector(".stButton")?.textContent === pressed) return;
        watcher.disconnect();
        requestAnimationFrame(followPrediction);
      }).observe(predict, { subtree: true, childList: true, characterData: true });
    }, true);
    addEventListener("popstate", () => { note(); state.holder?.disconnect(); state.returning = true; });
    for (const kind of ["wheel", "pointerdown", "keydown"]) {
      addEventListener(kind, () => state.holder?.disconnect(), { capture: true, passive: true });
    }
  }
  const state = window.miaLearn;
  const top = (state.returning && state.left[place]) || 0;
  // The link that was pressed is at the bottom, and the next Tab would lead back down to it.
  if (state.place) main().focus({ preventScroll: true });
  state.place = place;
  state.returning = false;
  main().scrollTop = top;
  if (top) {
    // The lesson is still arriving, so hold the position until the reader does something.
    state.holder = new ResizeObserver(() => { main().scrollTop = top; });
    state.holder.observe(document.querySelector('[data-testid="stMainBlockContainer"]'));
  }
}
