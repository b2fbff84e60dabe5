"""Finding known objects in scenes, from one picture of each."""
