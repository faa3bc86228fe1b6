"""Learn: the list of lessons, one lesson (?lesson=3), or the glossary (?lesson=glossary)."""

import streamlit as st

from mia_engine.present.lessons.course import course
from mia_engine.ui.frame import asset
from mia_engine.ui.learn import contents, lesson

st.html(f"<style>{asset('lessons/learn.css')}</style>")
lessons = {str(one.number): one for one in course()}
chosen = st.query_params.get("lesson", "")
with st.container(key="unseen-learn"):
    place = chosen if chosen in (*lessons, "glossary") else "list"
    script = asset("lessons/scroll.js").replace("PLACE", place)
    st.html(f"<script>{script}</script>", unsafe_allow_javascript=True)
if chosen in lessons:
    lesson.show(lessons[chosen])
elif chosen == "glossary":
    contents.glossary()
else:
    if chosen:
        st.info(f"There is no such lesson. They run from 1 to {len(lessons)}.")
    contents.lesson_list()
