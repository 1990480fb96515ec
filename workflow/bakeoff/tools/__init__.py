"""What a model may call. `tool` and `kinds` import only `core`, so any part of bakeoff may use them."""
