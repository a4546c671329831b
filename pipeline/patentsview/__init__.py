"""PatentsView's tables: their files, their rows, and the patents that they hold."""
