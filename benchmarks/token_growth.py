"""How input tokens grow with the number of tool steps, for react and for rewoo.

A scripted model takes the same steps in both designs, so only the designs differ. Each prompt that they send is
counted by SmolLM2's real tokenizer, in its ChatML template, with tools and their calls written as JSON.
The corpus is made here, so that the figures move only with the designs. Every search fills its list of hits.
"""

import json
import tempfile
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer
from workload import Say, ScriptedModel, StudyFolder, call

TOKENIZER = Tokenizer.from_file(hf_hub_download("HuggingFaceTB/SmolLM2-135M-Instruct", "tokenizer.json"))
QUERIES = ["journal", "slots", "tool calling", "Slurm", "timeout", "digest", "server", "model name"]
NOTE = (
    "Note {number} on {topic}. The team went through last week's runs and wrote down what had changed since the "
    "spring. Most of the work went as planned, but two jobs had to be started again after a machine ran out of disk "
    "space. Nobody lost any results. The next step is to try the same settings on a larger set of questions, and to "
    "compare the time and the cost with those of the first attempt."
)


def prompt_tokens(request: dict[str, Any]) -> int:
    def written(value: object) -> str:
        return json.dumps(value, ensure_ascii=False) if value else ""

    turns = [f"{m['role']}\n{m.get('content', '')}{written(m.get('tool_calls'))}" for m in request["messages"]]
    turns[0] += written(request.get("tools"))
    text = "".join(f"<|im_start|>{turn}<|im_end|>\n" for turn in turns) + "<|im_start|>assistant\n"
    return len(TOKENIZER.encode(text).ids)


def script(request: dict[str, Any]) -> Say:
    asked = next(m["content"] for m in request["messages"] if "Look up " in m.get("content", ""))
    queries = QUERIES[: int(asked.partition("Look up ")[2][0])]
    done = sum(message["role"] == "tool" for message in request["messages"])
    if asked.startswith("Plan the"):
        say = Say("".join(f"Plan: Look it up.\n#E{n} = search[{query}]\n" for n, query in enumerate(queries, 1)))
    else:
        say = (
            call("search", query=queries[done]) if request.get("tools") and done < len(queries) else Say("Answer: done")
        )
    say.tokens = prompt_tokens(request), len(TOKENIZER.encode(say.text or json.dumps(say.calls)).ids)
    return say


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, ScriptedModel(script) as model:
        study = StudyFolder(Path(scratch), model.url).set(task="qa", questions=None, designs=["react", "rewoo"])
        study.write("q.csv", "id,question,answer\n" + "".join(f"{n},Look up {n} topics.,done\n" for n in range(1, 9)))
        for index, topic in enumerate(QUERIES * 10):
            study.write(f"notes/{index}.txt", NOTE.format(number=index, topic=topic))
        study.set(questions={"path": "q.csv"}, corpus={"path": "notes"}, budget={"tokens": 10**6})
        episodes = study.run("gather_records").table("episodes")
    assert (episodes["tool_calls"] == episodes["question_id"].cast(int)).all()
    print("| tool steps | react | rewoo | ratio |\n|---|---|---|---|")
    for steps, react, rewoo in episodes.pivot("design", index="question_id", values="tokens_in").rows():
        print(f"| {steps} | {react:,} | {rewoo:,} | {react / rewoo:.1f} |")


if __name__ == "__main__":
    main()
