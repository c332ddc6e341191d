from PIL import Image
from ultralytics.utils import patches

# Ultralytics wraps it for the whole process, so that a bad picture asks for a package we lack.
Image.open = patches._image_open
