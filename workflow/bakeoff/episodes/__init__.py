"""Running episodes and keeping their records. It knows neither HTTP nor what a design is made with.

`runner` runs those of one job, `turns` runs one, and `design` says what it asks of a design.
"""
