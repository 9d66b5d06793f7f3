folder_suite(snapshots snapshots certs)
