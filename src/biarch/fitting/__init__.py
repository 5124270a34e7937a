"""From any input to a labelled result and back: the steps that the estimators and the commands share."""
