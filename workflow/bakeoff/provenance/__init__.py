"""Whether anything that a result depends on has changed, and whether a study is as it was frozen."""
