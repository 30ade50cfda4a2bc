"""Do a dataset's labels, files and pixels agree?"""
