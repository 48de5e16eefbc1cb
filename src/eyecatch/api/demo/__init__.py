"""The demo: a simulated shop, registered and trained on just as a real one would be."""

from pathlib import Path

from pydantic import BaseModel

from eyecatch.api.datasets import add_dataset
from eyecatch.api.demo.shop import write_shop
from eyecatch.api.training import Result, train
from eyecatch.progress import notify
from eyecatch.workspace import Folder, Workspace, publish


class Demo(BaseModel):
    """Where the demo's files are, and how its models did."""

    simulated: bool = True
    folder: Path
    dataset: str
    din: Result
    dicm: Result


def run_demo(*, workspace: Folder = None) -> Demo:
    """Draw a shop into the workspace's folder `demo`, unless it is there, and train both models."""
    home = Workspace.locate(workspace)
    folder = home.root / "demo"
    if not folder.exists():
        notify("Drawing a simulated shop: product pictures, and shoppers with visual tastes.")
        with home.scratch() as scratch:
            write_shop(scratch / "demo")
            publish(scratch / "demo", folder)
    dataset = add_dataset(folder / "shop.toml", workspace=workspace)
    notify("Training din, which knows products by their ids.")
    din = train(dataset, "din")
    notify("Training dicm, which also sees their pictures.")
    return Demo(folder=folder, dataset=dataset.ref, din=din, dicm=train(dataset, "dicm"))
