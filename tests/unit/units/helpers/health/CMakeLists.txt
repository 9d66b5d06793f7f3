folder_suite(health health tools)
