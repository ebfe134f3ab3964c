-- KEYS     state, changes
-- Returns  the marks
return list_marks()
