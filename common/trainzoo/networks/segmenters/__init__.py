"""What segmentation models share."""
