cpdef object main_text(dict record, dict roles)
cpdef bint is_prose(object text) except -1
