folder_library(pods base process)
