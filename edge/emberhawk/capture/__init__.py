"""Cameras, files and streams."""

import os

import cv2

# Each failure is reported once, in our words. FFmpeg's own lines can also hold a URL's password.
os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
if "OPENCV_LOG_LEVEL" not in os.environ:
    getattr(cv2.utils, "logging", cv2).setLogLevel(0)  # OpenCV moved this in 4.13
