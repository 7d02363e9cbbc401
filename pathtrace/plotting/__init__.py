"""Pictures of plain arrays. Nothing here knows of problems or partitions."""
