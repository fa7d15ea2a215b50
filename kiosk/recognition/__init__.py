"""A store's side of recognition: teaching, fitting, learning from sales, and photo search.

A photo is learned in two steps. `teaching.teach` stores it as an *example*, and `Fitter.update_classifier` embeds the
examples that are new and fits the classifier again. The mathematics is in `models`.

    teaching       `teach`, `forget` and `accept_examples`
    folders        `label_photos`, for a folder with one subfolder a product
    fitting        `Fitter`, which keeps the classifier up to date and builds the `Recogniser`
    second_network `SecondNetworkFitter`, which does the same for the second network, with `text_vectors`
    progress       `Progress`, by which a caller follows or stops a long job
    from_sales     `learn_from_sales`
    live_model     `live_version`: which model version serves the store
    photo_search   `find_similar` and `index_photos`
    evaluation     `recognise_files` and `evaluate`
    heatmaps       `draw_heatmaps`, which shows where the heads looked
    damaged_files  `find_damaged_files`, for the alert and the doctor

The `feature_cache` and the `photo_index` are SQLite files that `cache_database` checks and rebuilds.
"""
