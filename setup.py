from configparser import ConfigParser
from pathlib import Path

from setuptools import find_packages, setup

config = ConfigParser(default_section="none")
config.read("settings.ini", encoding="utf-8")
settings = config["DEFAULT"]

setup(
    name=settings["name"],
    version=settings["version"],
    description=settings["description"],
    long_description=Path("README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    python_requires=">=" + settings["min_python"],
    install_requires=settings["requirements"].split(),
    extras_require={name: packages.split() for name, packages in config["extras"].items()},
    packages=find_packages(include=["avgcode_impute*"]),
    package_data={"avgcode_impute": ["py.typed", "__init__.pyi"]},
    entry_points={"console_scripts": ["avgcode-impute = avgcode_impute.cli.command:main"]},
)
