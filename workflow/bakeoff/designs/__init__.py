"""The designs: one LangGraph graph a file, named after the design. Its prompts lie beside it."""

BUILT_IN = [
    "react",
    "plan_execute",
    "supervisor",
    "draft_verify",
    "read_verify",
    "direct",
    "cot",
    "rewoo",
    "llm_compiler",
    "lazy_replan",
]
WITHOUT_TOOLS = ["direct", "cot"]
PLANNING = ["rewoo", "llm_compiler", "lazy_replan"]
"""Those whose node `planner` writes a `#E` plan."""
