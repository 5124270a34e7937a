"""The labelled panel: conversion from other containers, times, and matching by label."""
