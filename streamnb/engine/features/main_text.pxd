cpdef object main_text(dict record, dict roles)
