import stand_in_devices

__version__ = "0.stand-in"
stand_in_devices.add_device_type("gcu", "eccl", "TOPS_VISIBLE_DEVICES")
