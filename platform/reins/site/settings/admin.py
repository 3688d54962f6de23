UNFOLD = {"SITE_TITLE": "Reins admin", "SITE_HEADER": "Reins admin"}
