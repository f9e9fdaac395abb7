"""How far each split, leaf and prediction would move with another sample of rows."""
