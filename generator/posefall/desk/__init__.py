"""The processes behind the add-on. It shows what they work out, and so loads nothing heavy into the user's Blender."""
