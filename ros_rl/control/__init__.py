"""Controllers: they turn samples and a reference into commands, and know no ROS."""
