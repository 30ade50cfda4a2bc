"""The bundled environments, as code."""
