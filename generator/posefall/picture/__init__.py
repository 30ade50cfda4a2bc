"""From the light that Blender traced to a finished picture."""
