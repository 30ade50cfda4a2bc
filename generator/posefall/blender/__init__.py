"""Everything that touches bpy. It works inside a Scene that it is handed."""
