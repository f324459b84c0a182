exports_files(["wire_fields.awk"])
