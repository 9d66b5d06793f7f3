folder_suite(repair repair images certs)
