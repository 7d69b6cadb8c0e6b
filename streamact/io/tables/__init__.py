"""Reads tables as trackers write them and as spreadsheets save them."""
